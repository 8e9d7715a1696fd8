test:
	@for t in tests/*.sh; do sh -e "$$t" || exit 1; echo "ok $$t"; done
