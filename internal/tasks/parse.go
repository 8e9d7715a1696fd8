package tasks

// Parse reads a task file. Name is the file's name, for messages.
func Parse(name string, data []byte) (*List, error) {
	return ParseJSON(name, data)
}
