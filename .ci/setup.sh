# shellcheck shell=bash
# What .ci/run installs and starts. Only node_modules is put inside the clone.

golangci_version=2.15.0

work=$(mktemp -d)
venv=$work/venv
golangci_lint=$(go env GOPATH)/bin/golangci-lint
postgres_dir=

say() { echo "ci: $*"; }

die() {
	say "$@" >&2
	exit 1
}

clean_up() {
	if [[ -f $postgres_dir/data/postmaster.pid ]]; then
		as_postgres pg_ctl stop -s -D data -m fast || as_postgres pg_ctl stop -s -D data -m immediate
	fi
	rm -rf "$work" ${postgres_dir:+"$postgres_dir"}
}
trap clean_up EXIT
trap 'exit 130' INT
trap 'exit 143' TERM

# postgres_bin prints the folder of the newest server, if that is 15 or later.
postgres_bin() {
	local initdb
	initdb=$(compgen -G '/usr/lib/postgresql/*/bin/initdb' | sort -V | tail -n 1)
	[[ $initdb =~ /([0-9]+)/bin/ ]] && ((BASH_REMATCH[1] >= 15)) && dirname "$initdb"
}

install_packages() {
	local missing=()
	command -v gcc >/dev/null || missing+=(gcc libc6-dev) # for the race detector
	command -v bwrap >/dev/null || missing+=(bubblewrap)
	command -v shellcheck >/dev/null || missing+=(shellcheck)
	python3 -c 'import ctypes, ensurepip' 2>/dev/null || missing+=(python3 python3-venv)
	postgres_bin >/dev/null || missing+=(postgresql)
	[[ -x /usr/sbin/pgbouncer ]] || missing+=(pgbouncer) # tests start their own
	command -v npm >/dev/null || missing+=(npm)
	# It runs the tests at a fraction of the whole browser's CPU.
	command -v chromium-headless-shell >/dev/null || missing+=(chromium-headless-shell fonts-dejavu-core fonts-noto-cjk)
	command -v firefox-esr >/dev/null || missing+=(firefox-esr)
	[[ -x /usr/sbin/nginx ]] || missing+=(nginx) # a test starts its own
	((${#missing[@]})) || return 0

	say "installing ${missing[*]}"
	if [[ " ${missing[*]} " == *" postgresql "* ]]; then
		# Or the package starts a server of its own.
		mkdir -p /etc/postgresql-common/createcluster.d
		echo 'create_main_cluster = false' >/etc/postgresql-common/createcluster.d/weft-ci.conf
	fi
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends -o DPkg::Lock::Timeout=120 "${missing[@]}" >/dev/null
	rm -f /etc/postgresql-common/createcluster.d/weft-ci.conf
}

install_python_tools() {
	python3 -m venv "$venv"
	"$venv/bin/pip" install -q --disable-pip-version-check -r .ci/requirements.txt -r compat/clients/requirements.txt
	export WEFT_TEST_MATPLOTLIB=$venv/bin/python
}

# install_web_tools installs the linters, and axe-core for the browser tests.
install_web_tools() {
	npm --prefix server/internal/web install --no-package-lock --ignore-scripts --no-audit --no-fund
}

# install_mcp_sdks makes a venv for each release of the Python SDK that tool/mcp is tested against.
install_mcp_sdks() {
	local release
	for release in old new; do
		python3 -m venv "$work/mcp-$release"
		"$work/mcp-$release/bin/pip" install -q --disable-pip-version-check -r "tool/mcp/testdata/requirements-$release.txt"
		export "WEFT_TEST_MCP_${release^^}=$work/mcp-$release/bin/python"
	done
}

install_golangci_lint() {
	[[ $("$golangci_lint" version --short 2>/dev/null) != "$golangci_version" ]] || return 0
	say "compiling golangci-lint $golangci_version"
	GOBIN=$(dirname "$golangci_lint") go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci_version"
}

as_postgres() { (cd "$postgres_dir" && runuser -u postgres -- "$(postgres_bin)/$1" "${@:2}"); }

# start_postgres starts a new server on a free port, and sets WEFT_TEST_POSTGRES.
start_postgres() {
	local password port
	# Not under TMPDIR, which the user postgres may not be able to enter.
	postgres_dir=$(mktemp -d /tmp/weft-postgres.XXXXXX)
	password=$(python3 -c 'import secrets; print(secrets.token_hex(16))')
	echo "$password" >"$postgres_dir/password"
	chown -R postgres "$postgres_dir"
	as_postgres initdb -D data --auth scram-sha-256 --pwfile password --encoding UTF8 --locale C.UTF-8 --no-sync >/dev/null
	port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
	as_postgres pg_ctl start -s -w -D data -l log \
		-o "-h 127.0.0.1 -p $port -k $postgres_dir -c max_connections=400 -c fsync=off" ||
		die "Postgres did not start: $(cat "$postgres_dir/log")"
	export WEFT_TEST_POSTGRES="postgres://postgres:$password@127.0.0.1:$port/postgres?sslmode=disable"
}
