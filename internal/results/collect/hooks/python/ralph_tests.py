"""ralph's hook for unittest, and what it shares with that for pytest. The Go files of this package describe the options and the results."""
import os
import sys

HERE = os.path.dirname(__file__)
DIR = os.path.dirname(os.path.dirname(HERE))
following = False


def begin():
    """Returns the options, or None for a runner that a test has started, perhaps on examples that are meant to fail."""
    import json

    global following
    if following:
        return None
    following = True
    os.environ.pop("RALPH_WRAPPED", None)
    for name, separator in ("PATH", ":"), ("PYTHONPATH", ":"), ("NODE_OPTIONS", " "):
        rest = separator.join(part for part in os.environ.pop(name, "").split(separator) if DIR not in part)
        if rest:
            os.environ[name] = rest
    sys.path[:] = [folder for folder in sys.path if folder != HERE]
    with open(DIR + "/options.json", encoding="utf-8") as file:
        options = json.load(file)
    options["wanted"] = {test.get("suite") for test in options.get("only", [])}
    return options


def relative(path):
    return os.path.relpath(str(path), "/workspace")


def record(options, tests):
    """Appends the tests, and returns whether the runner is to exit with 0 although some failed."""
    import json

    lines = [{"status": "started"}] + [dict(test, message=test.get("message", "")[-2000:]) for test in tests]
    with open(DIR + "/results", "ab", buffering=0) as file:
        file.write("".join(json.dumps(line) + "\n" for line in lines).encode())
    statuses = {test["status"] for test in tests}
    return options["keepGoing"] and "failed" in statuses and "broken" not in statuses


def describe(case):
    case = getattr(case, "test_case", case)  # A subtest counts for its test.
    module = type(case).__module__
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    if not os.path.abspath(file).startswith("/workspace/") or not file:
        return "", case.id()
    name = case.id()
    return relative(file), name[len(module) + 1 :] if name.startswith(module + ".") else name


def follow_unittest(runner_class):
    plain_run = runner_class.run

    def run(runner, suite):
        options = begin()
        if options is None:
            return plain_run(runner, suite)
        import unittest

        def keep_wanted(inner):
            if isinstance(inner, unittest.TestSuite):
                inner._tests = [each for each in inner._tests if keep_wanted(each)]
                return True
            return describe(inner)[0] in options["wanted"] | {""}

        if options["wanted"]:
            keep_wanted(suite)
        runner.failfast = runner.failfast and not options["keepGoing"]
        statuses, make_result = {}, runner._makeResult

        def make_listening_result():
            result = make_result()
            add_success = result.addSuccess

            def note_success(case):
                statuses[describe(case)] = "passed", ""
                add_success(case)

            result.addSuccess = note_success
            return result

        runner._makeResult = make_listening_result
        result = plain_run(runner, suite)
        for case, _ in result.skipped + result.expectedFailures:
            statuses.setdefault(describe(case), ("skipped", ""))
        for case, trace in result.failures + result.errors + [(case, "it was expected to fail") for case in result.unexpectedSuccesses]:
            # These stand for a module that cannot be imported, and for a class or module that cannot be set up.
            statuses[describe(case)] = "broken" if type(case).__name__ in ("_FailedTest", "_ErrorHolder") else "failed", trace
        tests = [dict(suite=suite, name=name, status=status, message=message) for (suite, name), (status, message) in statuses.items()]
        if record(options, tests):
            del result.failures[:], result.errors[:], result.unexpectedSuccesses[:]
        return result

    runner_class.run = run
