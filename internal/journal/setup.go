package journal

// SetupFinished follows each SetupStarted, however the command ended.
const SetupFinished Kind = "setup_finished"
