"""Speed, memory and coverage figures. Run each from the checkout: `python -m benchmarks.fetch`."""
