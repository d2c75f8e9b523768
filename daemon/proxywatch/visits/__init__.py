"""Who went where, the recent past, how each site is used, and whether a visit is a page, a part or a retry."""
