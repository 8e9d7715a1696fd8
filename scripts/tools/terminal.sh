debian tmux tmux
