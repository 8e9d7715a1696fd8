# A scripted agent for examples/webapp. Its first page has a button that fails only in a browser.
set -e
case $RALPH_ROLE.$RALPH_TASK_ID in
review.*)
	grep -q 'textbox "Name"' && verdict=approve || verdict=reject
	echo "{\"verdict\": \"$verdict\"}" >"$RALPH_OUTPUT"
	;;
*.store)
	psql -h localhost -U postgres -Atc 'select 6 * 7' >agent-asked-the-database
	echo '{"scripts": {"test": "node --test", "start": "node server.js"}}' >package.json
	cat >store.js <<'END'
const {execFileSync} = require('node:child_process')
const sql = (input, name = '') => execFileSync('psql', ['-h', 'localhost', '-U', 'postgres', '-qAt', '-v', 'name=' + name], {input}).toString()
sql('create table if not exists entries (name text)')
exports.add = name => sql("insert into entries values (:'name')", name)
exports.list = () => sql('select name from entries').split('\n').filter(Boolean)
END
	cat >store.test.js <<'END'
const store = require('./store')
require('node:test')('keeps a name', () => {
  store.add('Grace')
  require('node:assert').ok(store.list().includes('Grace'))
})
END
	;;
*.page)
	cat >server.js <<'END'
const store = require('./store')
require('node:http').createServer((request, response) => {
  const url = new URL(request.url, 'http://localhost')
  if (request.method === 'POST') store.add(url.searchParams.get('name'))
  response.setHeader('content-type', 'text/html')
  response.end(`<h1>Guest book</h1><label>Name <input id="who"></label>
    <button onclick="fetch('/?name=' + whom.value, {method: 'POST'}).then(() => location.reload())">Sign</button>
    ${store.list().map(name => `<p>${name.replace(/[<&]/g, '')} was here`).join('')}`)
}).listen(3000)
END
	;;
*.verify)
	grep -q 'whom is not defined'
	sed -i s/whom/who/ server.js
	;;
esac
