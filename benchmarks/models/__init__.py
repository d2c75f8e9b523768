"""Benchmarks of the two papers and the default models. Run each as `python -m benchmarks.models.NAME`."""
