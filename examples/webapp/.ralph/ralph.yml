# Each container gets a new database. The gates are detected once the first task has written package.json.
services:
  db:
    start: |
      for bin in /usr/lib/postgresql/*/bin; do PATH=$bin:$PATH; done
      initdb --no-sync -D /tmp/db -U postgres -A trust && exec postgres -F -D /tmp/db -k /tmp
    port: 5432
  web: {start: npm start, port: 3000, health: /}
ui: {agent_browser: {enabled: true}}
