"""ralph's plugin for pytest, which finds it through the .dist-info folder beside it."""
import ralph_tests


def pytest_configure(config):
    options = ralph_tests.begin()
    # The workers of pytest-xdist send their reports to the main process.
    if options is not None and not hasattr(config, "workerinput"):
        if options["keepGoing"]:
            config.option.maxfail = 0
        config.pluginmanager.register(Follower(options, getattr(config, "rootpath", None) or config.rootdir))


class Follower:
    def __init__(self, options, root):
        self.options, self.root, self.tests = options, root, {}

    def describe(self, nodeid):
        file, _, name = nodeid.partition("::")
        return ralph_tests.relative(self.root / file), name

    def note(self, report, status):
        suite, name = self.describe(report.nodeid)
        message = report.longreprtext if report.failed else ""
        self.tests[report.nodeid] = dict(suite=suite, name=name, status=status, message=message)

    def pytest_collection_modifyitems(self, items):
        if self.options["wanted"]:
            items[:] = [item for item in items if self.describe(item.nodeid)[0] in self.options["wanted"]]

    def pytest_collectreport(self, report):
        if report.failed:
            self.note(report, "broken")

    def pytest_runtest_logreport(self, report):
        if self.tests.get(report.nodeid, {}).get("status") == "failed":
            return
        if report.failed:
            self.note(report, "failed")
        elif report.skipped or hasattr(report, "wasxfail"):
            self.note(report, "skipped")
        elif report.passed and report.when == "call":
            self.note(report, "passed")

    def pytest_sessionfinish(self, session):
        if ralph_tests.record(self.options, list(self.tests.values())) and session.exitstatus == 1:
            session.exitstatus = 0
