debian runc runc
debian busybox busybox-static
# Only root can start the daemons. Anybody else tests those that are running.
if ((EUID == 0)); then
	debian dockerd docker.io
	debian containerd containerd
	debian curl curl
	debian ip iproute2
fi
