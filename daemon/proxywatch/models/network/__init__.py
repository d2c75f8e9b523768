"""The back-propagation network that scores destinations: its inputs, the network, and how it learns."""
