executable('same_bits', 'main.c', 'jobs.c', 'sample.c', dependencies: core_dependency)
