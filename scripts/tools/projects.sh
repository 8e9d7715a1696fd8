debian git-lfs git-lfs
debian npm npm
debian python3 python3
# The race detector needs a C compiler.
debian gcc gcc libc6-dev
