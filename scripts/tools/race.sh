# Go's race detector needs a C compiler and the C library's headers. gencat comes with the headers, which gcc only recommends.
debian gcc gcc libc6-dev
debian gencat libc6-dev
