debian git-lfs git-lfs
debian npm npm
debian python3 python3
