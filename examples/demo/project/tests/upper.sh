test "$(echo hello | bin/upper)" = HELLO
