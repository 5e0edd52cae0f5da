project(
  'kmeans-core',
  'c',
  'cython',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>=1.3',
  default_options: ['c_std=gnu11', 'buildtype=release', 'warning_level=2'],
)

python = import('python').find_installation(pure: false)

subdir('src/kmeans_core')

install_subdir('src/kmeans', install_dir: python.get_install_dir(), exclude_directories: '__pycache__')
