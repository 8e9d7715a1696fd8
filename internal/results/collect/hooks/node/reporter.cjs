// A reporter for `node --test`, which prints nothing.
const shared = require('./shared.cjs')

module.exports = async function* (events) {
  const tests = []
  // names has the test that is being reported, and those that it is nested in.
  const names = []
  let errors = ''
  shared.recordAtExit(() => tests)
  for await (const { type, data } of events) {
    if (type === 'test:start') names.splice(data.nesting, Infinity, data.name)
    if (type === 'test:stderr') errors = (errors + data.message).slice(-4000)
    if (type !== 'test:pass' && type !== 'test:fail') continue
    const error = data.details.error
    const test = { suite: data.file, name: [...names.slice(0, data.nesting), data.name].join(' > '), status: error ? 'failed' : 'passed' }
    if (error) test.message = (error.cause && error.cause.stack) || error.message
    // A file is reported as a test if it has none of its own, or could not run to its end.
    const isFile = data.nesting === 0 && data.line === 1 && data.column === 1 && String(data.file).endsWith(data.name.replace(/^[./]+/, ''))
    const isSuite = data.details.type === 'suite'
    if (isFile) test.name = ''
    if (isSuite && (!error || error.failureType === 'subtestsFailed')) continue
    if (data.skip !== undefined || data.todo !== undefined) test.status = 'skipped'
    else if (error && (isFile || isSuite)) Object.assign(test, { status: 'broken', message: isFile ? errors : test.message })
    tests.push(test)
  }
}
