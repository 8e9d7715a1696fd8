// Every Node program of a gate loads this first. It does nothing unless the program is Jest, Vitest, Mocha or Yarn.
const fs = require('fs')

const hooks = [
  [/\/jest(-cli)?\/bin\/jest\.js$/, jest],
  [/\/vitest\/(vitest\.mjs|dist\/cli\.m?js)$/, vitest],
  [/\/mocha\/(bin\/_?mocha(\.js)?|lib\/cli\/cli\.js)$/, mocha],
  [/\/yarn(-[\d.]+)?(\.c?js)?$/, yarn],
]
const script = fs.existsSync(process.argv[1] || '') ? fs.realpathSync(process.argv[1]) : ''
const hook = hooks.find(([pattern]) => pattern.test(script))
if (hook && require('worker_threads').isMainThread) hook[1](require('./shared.cjs'))

// Yarn puts a node of its own first on PATH, which runs execPath. That must be ralph's wrapper, for `node --test`.
function yarn(shared) {
  if (fs.existsSync(shared.dir + '/bin/node')) process.execPath = shared.dir + '/bin/node'
}

function jest(shared) {
  followJSON(shared, (file) => {
    const patterns = shared.wantedFiles().map((name) => name.replace(/[^\w/]/g, '\\$&'))
    process.argv.splice(2, 0, ...patterns, '--json', '--outputFile=' + file)
  })
}

function vitest(shared) {
  followJSON(shared, (file) => {
    const named = process.argv.some((arg) => arg.startsWith('--reporter'))
    process.argv.push(...shared.wantedFiles(), ...(named ? [] : ['--reporter=default']), '--reporter=json', '--outputFile.json=' + file)
  })
}

// followJSON reads the report that Jest and Vitest both can write. ask adds the arguments for it.
function followJSON(shared, ask) {
  if (process.argv.some((arg) => /^(--outputFile|--version|--help|--listTests|--showConfig|list$|bench$)/.test(arg))) return
  const file = `${shared.dir}/report-${process.pid}.json`
  shared.removeHooks()
  // Jest writes no report if it stops at the first failure.
  const isBail = (arg) => /^(--bail|-b)(=|$)/.test(arg || '')
  process.argv = process.argv.filter((arg, i, all) => !isBail(arg) && !(isBail(all[i - 1]) && /^\d+$/.test(arg)))
  process.argv.push('--bail=0')
  ask(file)
  shared.recordAtExit(() => {
    if (!fs.existsSync(file)) return []
    return JSON.parse(fs.readFileSync(file, 'utf8')).testResults.flatMap((suite) => {
      const tests = suite.assertionResults.map((test) => ({
        suite: suite.name,
        name: [...test.ancestorTitles, test.title].filter(Boolean).join(' > '),
        status: ['passed', 'failed'].includes(test.status) ? test.status : 'skipped',
        message: (test.failureMessages || []).join('\n'),
      }))
      const broken = suite.status === 'failed' && !tests.some((test) => test.status === 'failed')
      return broken ? [...tests, { suite: suite.name, status: 'broken', message: suite.message }] : tests
    })
  })
}

// Mocha takes one reporter only, so this listens to its runner, which is the first emitter to start a tree of suites.
function mocha(shared) {
  const { prototype } = require('events')
  const emit = prototype.emit
  prototype.emit = function (event, ...args) {
    if (event === 'start' && this.suite && this.suite.root) {
      prototype.emit = emit
      followMocha(shared, this)
    }
    return emit.call(this, event, ...args)
  }
}

function followMocha(shared, runner) {
  shared.removeHooks()
  const wanted = shared.wantedFiles()
  const prepare = (suite) => {
    if (shared.options.keepGoing) suite.bail(false)
    if (wanted.length) suite.tests = suite.tests.filter((test) => wanted.includes(test.file))
    suite.suites.forEach(prepare)
  }
  prepare(runner.suite)
  const tests = []
  const note = (status) => (test, error) => tests.push({
    suite: test.file, name: test.fullTitle(), status: test.type === 'hook' ? 'broken' : status, message: error && (error.stack || error),
  })
  let ended = false
  runner.on('pass', note('passed')).on('fail', note('failed')).on('pending', note('skipped')).on('end', () => { ended = true })
  shared.recordAtExit(() => ended ? tests : [...tests, { name: 'Mocha', status: 'broken', message: 'the process ended before the tests did' }])
}
