if [[ ! -x $tools/bin/bd ]]; then
	debian gcc gcc libc6-dev
	debian g++ g++
	echo "Building Beads into $tools/bin, which takes some minutes"
	CGO_ENABLED=1 GOFLAGS=-tags=gms_pure_go GOBIN=$tools/bin go install github.com/steveyegge/beads/cmd/bd@v1.3.0
fi
