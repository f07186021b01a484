# shellcheck shell=bash
# A throwaway PostgreSQL: a private copy of the installation, with asof_fdw installed in it, and
# a cluster that listens on a private socket only. The system's files and clusters stay untouched.
#
# Source this file, then:
#   sandbox_create               stage the installation in $SANDBOX and put it first on PATH
#   sandbox_start [NAME=VALUE]…  start a cluster with those settings, and point libpq at it
#   sandbox_destroy              stop the cluster and delete everything

PROJECT_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
PG_CONFIG=${PG_CONFIG:-pg_config}

# PostgreSQL refuses to run as root.
as_server_user() {
  if [ "$(id -u)" -eq 0 ]; then
    (cd "$SANDBOX" && setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups \
      env HOME="$SANDBOX" "$@")
  else
    (cd "$SANDBOX" && "$@")
  fi
}

sandbox_install() {
  make -s -C "$PROJECT_ROOT" -j "$(nproc)" PG_CONFIG="$PG_CONFIG" DESTDIR="$SANDBOX/root" install
  chmod -R a+rX "$SANDBOX/root"
}

sandbox_create() {
  SANDBOX=$(mktemp -d "${TMPDIR:-/tmp}/asof.XXXXXX")
  local bindir dir
  bindir=$("$PG_CONFIG" --bindir)
  # The server finds its libraries and scripts relative to its own binary.
  for dir in "$bindir" "$("$PG_CONFIG" --pkglibdir)" "$("$PG_CONFIG" --sharedir)"; do
    mkdir -p "$SANDBOX/root$dir"
    tar -C "$dir" --exclude=bitcode --exclude=man --exclude='asof_fdw*' -cf - . |
      tar -C "$SANDBOX/root$dir" --no-same-owner -xf -
  done
  find "$SANDBOX/root" -xtype l -delete
  sandbox_install
  if [ "$(id -u)" -eq 0 ]; then chown nobody "$SANDBOX"; fi
  export SANDBOX PATH="$SANDBOX/root$bindir:$PATH"
}

sandbox_start() {
  unset PGSERVICE PGHOSTADDR PGOPTIONS
  export PGHOST=$SANDBOX PGPORT=5432 PGUSER=postgres PGDATABASE=postgres PGDATA=$SANDBOX/data
  as_server_user initdb --no-sync --auth=trust --username=postgres --encoding=UTF8 --locale=C \
    >/dev/null
  printf '%s\n' "listen_addresses=''" "unix_socket_directories='$SANDBOX'" "$@" \
    >>"$PGDATA/postgresql.conf"
  as_server_user pg_ctl --silent --wait --log="$SANDBOX/server.log" start
}

sandbox_destroy() {
  if [ -f "$SANDBOX/data/postmaster.pid" ]; then
    as_server_user pg_ctl --silent --pgdata="$SANDBOX/data" --mode=immediate stop
  fi
  rm -rf "$SANDBOX"
}
