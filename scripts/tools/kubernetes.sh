debian containerd containerd
debian ip iproute2
debian nft nftables
debian openssl openssl
conda kubernetes-1.34.3 kubernetes-server=1.34.3 kubernetes-node=1.34.3 kubernetes-client=1.34.3 etcd cni-plugins
link "$tools/kubernetes-1.34.3/bin/kubectl"
