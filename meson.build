project(
  'kdecore', 'c', 'cython',
  version: '0.2.0',
  license: 'BSD-3-Clause',
  meson_version: '>=1.3',
  default_options: ['buildtype=release', 'c_std=gnu11,c11'],
)

py = import('python').find_installation(pure: false)

subdir('src')

install_subdir('kdecore', install_dir: py.get_install_dir())
