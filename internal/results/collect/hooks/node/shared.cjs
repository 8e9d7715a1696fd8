// What ralph's hooks for Node's test runners share. The Go files of this package describe the options and the results.
const fs = require('fs')
const path = require('path')

const dir = path.join(__dirname, '..', '..')
const options = JSON.parse(fs.readFileSync(path.join(dir, 'options.json'), 'utf8'))

// Tests get the usual environment, and runners that they start in turn are not followed.
function removeHooks() {
  delete process.env.RALPH_WRAPPED
  for (const [name, separator] of [['PATH', ':'], ['PYTHONPATH', ':'], ['NODE_OPTIONS', ' ']]) {
    const rest = (process.env[name] || '').split(separator).filter((part) => !part.includes(dir)).join(separator)
    if (rest) process.env[name] = rest
    else delete process.env[name]
  }
}

// recordAtExit appends the tests that collect returns, after the runner's own handlers have set the exit code.
function recordAtExit(collect) {
  const emit = process.emit
  process.emit = function (event, ...args) {
    const heard = emit.call(this, event, ...args)
    if (event !== 'exit') return heard
    const tests = collect().map((test) => ({
      ...test, suite: (test.suite || '').replace(/^(file:\/\/)?\/workspace\//, ''), message: String(test.message || '').slice(0, 4000),
    }))
    const lines = [{ status: 'started' }, ...tests].map((test) => JSON.stringify(test) + '\n')
    fs.appendFileSync(path.join(dir, 'results'), lines.join(''))
    const has = (status) => tests.some((test) => test.status === status)
    if (options.keepGoing && has('failed') && !has('broken')) process.exitCode = 0
    return heard
  }
}

// wantedFiles is empty if all tests must run.
function wantedFiles() {
  const files = [...new Set((options.only || []).map((test) => path.join('/workspace', test.suite || '')))]
  return files.every((file) => fs.existsSync(file) && fs.statSync(file).isFile()) ? files : []
}

module.exports = { dir, options, removeHooks, recordAtExit, wantedFiles }
