debian sshd openssh-server
debian ssh openssh-client
