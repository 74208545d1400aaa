"""under_xlas_profiler.py FOLDER JOB [ARGUMENT]...: runs a JAX program under its own profiler."""
import runpy
import sys

import jax

_, folder, *sys.argv = sys.argv
options = jax.profiler.ProfileOptions()
# Python's calls would be most of the profile, and take it minutes to write.
options.python_tracer_level = 0
with jax.profiler.trace(folder, profiler_options=options):
    runpy.run_path(sys.argv[0], run_name="__main__")
