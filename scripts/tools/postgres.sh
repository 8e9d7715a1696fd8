compgen -G '/usr/lib/postgresql/*/bin/postgres' >/dev/null || debian postgres postgresql
