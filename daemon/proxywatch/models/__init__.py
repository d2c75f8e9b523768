"""The network that scores destinations, the detector set that scores requests, and their training."""
