project(
  'kmeans-core',
  'c',
  version: '0.2.0',
  license: 'BSD-3-Clause',
  meson_version: '>=1.3',
  default_options: ['c_std=gnu11', 'buildtype=release', 'warning_level=2'],
)

subdir('src/kmeans_core')

if get_option('driver')
  subdir('tests/portability')
else
  install_subdir('src/kmeans', install_dir: python.get_install_dir(), exclude_directories: '__pycache__')
endif
