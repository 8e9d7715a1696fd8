# The gate, `make test`, is detected. Without this file ralph picks a real agent.
agent:
  backend: command
  command: [standin, agent]
