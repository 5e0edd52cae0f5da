cc = meson.get_compiler('c')
if cc.get_id() == 'msvc'
  error('The core uses GNU vector extensions, which MSVC lacks. Set CC=clang-cl.')
endif
openmp = dependency('openmp', language: 'c', required: get_option('openmp'))
threads = dependency('threads')
math = cc.find_library('m', required: false)

# clang-cl ignores most GCC options unless they have this prefix.
gnu = cc.get_id() == 'clang-cl' ? '/clang:' : ''

core_args = [
  gnu + '-ffp-contract=off',  # results must not depend on whether a product is fused into a sum
  gnu + '-fno-math-errno',
  gnu + '-fno-trapping-math',
  gnu + '-fno-strict-aliasing',
]
core_args += cc.get_supported_arguments('-Wno-unused-parameter', '-Wno-psabi')
if openmp.found() and cc.has_function('omp_pause_resource_all', dependencies: openmp)
  core_args += '-DKM_OPENMP_CAN_PAUSE'
endif

levels = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  avx2 = ['-mavx2', '-mfma', '-mbmi', '-mpopcnt']
  avx512 = avx2 + ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl']
  levels += {
    'avx2': avx2,
    'avx2vnni': avx2 + ['-mavxvnni'],
    'avx512': avx512,
    'avx512vnni': avx512 + ['-mavx512vnni'],
  }
elif host_machine.cpu_family() == 'aarch64'
  levels += {'neondot': ['-march=armv8.2-a+dotprod']}
endif

kernels = []
compiled_levels = []
foreach level, gnu_flags : levels
  flags = []
  foreach flag : gnu_flags
    flags += gnu + flag
  endforeach
  if flags.length() == 0 or cc.has_multi_arguments(flags)
    kernels += static_library(
      'kernels_' + level,
      'simd/kernel_table.c',
      c_args: core_args + flags + ['-DKM_LEVEL=' + level],
      gnu_symbol_visibility: 'hidden',
    )
    compiled_levels += '-DKM_HAS_' + level
  endif
endforeach

core = static_library(
  'core',
  files(
    'approximate/clustering.c',
    'approximate/hartigan.c',
    'approximate/split.c',
    'assign/bounds.c',
    'assign/center_index.c',
    'assign/filtering.c',
    'assign/groups.c',
    'assign/ranking.c',
    'assign/scan.c',
    'assign/unscreened.c',
    'base/compare.c',
    'base/host.c',
    'base/openmp.c',
    'base/pool.c',
    'base/team.c',
    'exact/centers.c',
    'exact/costs.c',
    'exact/brute_force.c',
    'exact/distance.c',
    'exact/exact_sums.c',
    'exact/sort.c',
    'exact/cluster_sums.c',
    'kmeans1d/moments.c',
    'kmeans1d/optimum.c',
    'lloyd/center_shift.c',
    'lloyd/clustering.c',
    'lloyd/dataset.c',
    'metric/unit_scales.c',
    'metric/silhouette.c',
    'metric/pairwise.c',
    'refine/coreset.c',
    'refine/hartigan.c',
    'refine/splits.c',
    'rows/reader.c',
    'rows/rows.c',
    'rows/value_range.c',
    'screen/cost_model.c',
    'screen/frame.c',
    'screen/head.c',
    'screen/residuals.c',
    'screen/screen.c',
    'screen/screen_data.c',
    'seeding/plusplus.c',
    'seeding/potential.c',
    'seeding/screen_evaluator.c',
    'seeding/tree_evaluator.c',
    'simd/dispatch.c',
    'small/driver.c',
    'small/encoder.c',
    'small/one_feature.c',
    'small/problem.c',
    'small/search.c',
    'tree/nearest.c',
    'tree/partition.c',
    'tree/tree.c',
    'variants/cheapest_moves.c',
    'variants/medians.c',
    'variants/medoids.c',
    'variants/min_cost_flow.c',
    'variants/minibatch.c',
    'variants/soft.c',
    'variants/split_tree.c',
  ),
  c_args: core_args + compiled_levels,
  dependencies: [openmp, threads, math],
  link_with: kernels,
  gnu_symbol_visibility: 'hidden',
)

core_dependency = declare_dependency(
  include_directories: '.',
  compile_args: core_args,
  dependencies: [openmp, threads, math],
  link_with: core,
)

if get_option('driver')
  subdir_done()
endif

add_languages('cython', native: false)
python = import('python').find_installation(pure: false)

numpy_include = run_command(
  python, '-c', 'import numpy; print(numpy.get_include())', check: true,
).stdout().strip()

python.extension_module(
  '_native',
  '_native.pyx',
  cython_args: ['--include-dir', meson.current_source_dir() / 'binding'],
  c_args: ['-isystem', numpy_include, '-DNPY_NO_DEPRECATED_API=NPY_1_23_API_VERSION']
    # GCC misjudges the atomic counts in Cython's memoryviews, with Python 3.15's headers.
    + cc.get_supported_arguments('-Wno-stringop-overflow'),
  dependencies: [openmp, threads, math],
  link_with: core,
  override_options: ['warning_level=1'],
  subdir: 'kmeans_core',
  install: true,
)

python.install_sources(
  '__init__.py', '_runtime.py', '_native.pyi', 'py.typed', subdir: 'kmeans_core',
)
