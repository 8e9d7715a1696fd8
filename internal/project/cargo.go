package project

func detectCargo(t tree) Detected {
	if !t.has("Cargo.toml") {
		return Detected{}
	}
	setup := "cargo fetch --locked"
	if !t.has("Cargo.lock") {
		setup = leavingNoLock("cargo fetch", "Cargo.lock")
	}
	return Detected{
		Setup:    []string{setup},
		Gates:    []Gate{NewGate("cargo test", "cargo test --workspace --offline")},
		Programs: []string{"cargo"},
		Ignore:   []string{"/target/"},
	}
}
