#!/bin/bash
# A throwaway PostgreSQL: a private copy of the installation, with asof_fdw installed in it, and
# a cluster that listens on a private socket only. The system's files and clusters stay untouched.
#
# Source this file, then:
#   sandbox_create               stage the installation in $SANDBOX and put it first on PATH
#   sandbox_create_bare          the same without asof_fdw
#   sandbox_start [NAME=VALUE]…  start a cluster with those settings, and point libpq at it
#   sandbox_stop                 shut the cluster down; sandbox_start brings it back
#   sandbox_install              build and install the extension again
#   sandbox_add_newer PG_CONFIG  stage a second installation too, in $ASOF_NEWER
#   sandbox_describe             tell the user how to reach and remove the cluster
#   sandbox_attach DIR           take up a sandbox that an earlier run left
#   sandbox_destroy              stop the cluster and delete everything
#
# Or run it on a sandbox that was left running:
#   scripts/sandbox.sh psql DIR [ARGUMENT]…
#   scripts/sandbox.sh remove DIR

PROJECT_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
PG_CONFIG=${PG_CONFIG:-pg_config}
# An inherited value would let an early exit destroy the caller's sandbox.
SANDBOX=

# PostgreSQL refuses to run as root.
as_server_user() {
  if [ "$(id -u)" -eq 0 ]; then
    (cd "$SANDBOX" && setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups \
      env HOME="$SANDBOX" "$@")
  else
    (cd "$SANDBOX" && "$@")
  fi
}

# stage_postgres PG_CONFIG ROOT: copies an installation, without asof_fdw, to its paths under ROOT.
stage_postgres() {
  local bindir dir
  bindir=$("$1" --bindir) || return
  if [ -d "$bindir/../conda-meta" ]; then
    # Conda's programs have their paths written into them, so a plain copy would use the original's.
    mkdir -p "$2${bindir%/*/*}"
    MAMBA_REGISTER_ENVS=false micromamba create -q -y --offline --clone "${bindir%/*}" \
      -p "$2${bindir%/*}" >/dev/null
    return
  fi
  # The server finds its libraries and scripts relative to its own binary.
  for dir in "$bindir" "$("$1" --pkglibdir)" "$("$1" --sharedir)"; do
    mkdir -p "$2$dir"
    tar -C "$dir" --exclude=bitcode --exclude=man --exclude='asof_fdw*' -cf - . |
      tar -C "$2$dir" --no-same-owner -xf -
  done
  find "$2" -xtype l -delete
}

# stage_extension PG_CONFIG ROOT. The lock is for suites that run side by side, since every
# installation's library is linked in the same place.
stage_extension() {
  flock "$PROJECT_ROOT/Makefile" \
    make -s -C "$PROJECT_ROOT" -j "$(nproc)" PG_CONFIG="$1" DESTDIR="$2" install || return
  chmod -R a+rX "$2"
}

sandbox_install() { stage_extension "$PG_CONFIG" "$SANDBOX/root"; }

sandbox_create() { sandbox_create_bare && sandbox_install; }

sandbox_create_bare() {
  local bindir
  bindir=$("$PG_CONFIG" --bindir) || return
  # By its full path, since the copy's own pg_config is about to come first on PATH.
  PG_CONFIG=$(realpath -s "$(command -v "$PG_CONFIG")")
  SANDBOX=$(mktemp -d "$(realpath "${TMPDIR:-/tmp}")/asof.XXXXXX") || return
  printf '%s\n' "$PG_CONFIG" >"$SANDBOX/pg_config.path"
  stage_postgres "$PG_CONFIG" "$SANDBOX/root" || return
  if [ "$(id -u)" -eq 0 ]; then chown nobody "$SANDBOX"; fi
  export SANDBOX PATH="$SANDBOX/root$bindir:$PATH"
}

sandbox_add_newer() {
  local bindir
  bindir=$("$1" --bindir) || return
  stage_postgres "$1" "$SANDBOX/newer" && stage_extension "$1" "$SANDBOX/newer" &&
    export ASOF_NEWER=$SANDBOX/newer${bindir%/*}
}

sandbox_point_libpq() {
  unset PGSERVICE PGHOSTADDR PGOPTIONS PGTZ PGDATESTYLE PGCLIENTENCODING
  export PGHOST=$SANDBOX PGPORT=5432 PGUSER=postgres PGDATABASE=postgres PGDATA=$SANDBOX/data
}

sandbox_attach() {
  if [ ! -f "$1/pg_config.path" ] || [ ! -d "$1/root" ]; then
    echo "$1 is not a sandbox of this project" >&2
    return 1
  fi
  SANDBOX=$(realpath "$1")
  PG_CONFIG=$(<"$SANDBOX/pg_config.path")
  PATH="$SANDBOX/root$("$PG_CONFIG" --bindir):$PATH"
  export SANDBOX
  sandbox_point_libpq
}

sandbox_start() {
  sandbox_point_libpq
  if [ ! -d "$PGDATA" ]; then
    as_server_user initdb --no-sync --auth=trust --username=postgres --encoding=UTF8 --locale=C \
      >/dev/null || return
  fi
  printf '%s\n' "listen_addresses=''" "unix_socket_directories='$SANDBOX'" "$@" \
    >>"$PGDATA/postgresql.conf"
  if ! as_server_user pg_ctl --silent --wait --timeout=600 --log="$SANDBOX/server.log" start; then
    tail "$SANDBOX/server.log" >&2
    return 1
  fi
}

# sandbox_stop [MODE]
sandbox_stop() {
  if [ -f "$SANDBOX/data/postmaster.pid" ] &&
    as_server_user pg_ctl --pgdata="$SANDBOX/data" status >/dev/null; then
    as_server_user pg_ctl --silent --pgdata="$SANDBOX/data" --timeout=600 --mode="${1:-fast}" stop
  fi
}

sandbox_describe() {
  local script=$PROJECT_ROOT/scripts/sandbox.sh
  printf 'The cluster is still running.\n'
  printf '  Connect:  %q psql %q%s\n' "$script" "$SANDBOX" "${1:+ $1}"
  printf '  Remove:   %q remove %q\n' "$script" "$SANDBOX"
}

sandbox_destroy() {
  [ -n "$SANDBOX" ] || return 0
  sandbox_stop immediate
  rm -rf "$SANDBOX"
}

if [ "${BASH_SOURCE[0]}" = "$0" ]; then
  set -euo pipefail
  case ${2:+$1} in
    psql) sandbox_attach "$2" && exec psql "${@:3}" ;;
    remove) sandbox_attach "$2" && sandbox_destroy ;;
    *)
      echo "usage: $0 psql DIR [ARGUMENT]... | remove DIR" >&2
      exit 2
      ;;
  esac
fi
