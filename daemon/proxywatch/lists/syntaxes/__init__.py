"""The syntaxes of lists. Each turns text into the frame that `statements` declares, and is a row of `table`."""
