"""The detector set that scores requests: negative selection with binary (b) and real-valued (v) detectors."""
