# Printed from the option table by `make generate`.

# Names are compared and never expanded, since a device may be called anything.
_rdmatop_devices() {
  local path last=${1##*,}
  for path in "${RDMATOP_COMPLETION_SYSFS:-/sys}"/class/infiniband/*; do
    [[ -e $path && ${path##*/} == "$last"* ]] &&
      COMPREPLY+=("${1%"$last"}$(printf %q "${path##*/}")")
  done
}

_rdmatop() {
  local cur=${COMP_WORDS[COMP_CWORD]} prev=${COMP_WORDS[COMP_CWORD - 1]} i
  COMPREPLY=()
  for ((i = 1; i < COMP_CWORD; i++)); do
    [[ ${COMP_WORDS[i]} == -- ]] || continue
    declare -F _command_offset >/dev/null && _command_offset $((i + 1))
    return
  done
  if [[ $cur == = || $prev == = ]]; then
    [[ $cur == = ]] && cur= || prev=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $prev == --check ]] && prev+==
  fi
  case $prev in
  -d | --device) _rdmatop_devices "$cur"; return ;;
  -x | --exclude) _rdmatop_devices "$cur"; return ;;
  --sysfs) compopt -o dirnames 2>/dev/null; return ;;
  --demo=) mapfile -t COMPREPLY < <(compgen -W 'cluster healthy slow-rail straggler hang stuck-rank fabric' -- "$cur"); return ;;
  --replay) compopt -o default 2>/dev/null; return ;;
  --only-hosts) mapfile -t COMPREPLY < <(compgen -A hostname -- "$cur"); return ;;
  --hosts) mapfile -t COMPREPLY < <(compgen -A hostname -- "$cur"); return ;;
  --job) return ;;
  --ssh) compopt -o default 2>/dev/null; return ;;
  --exec) compopt -o default 2>/dev/null; return ;;
  --remote-path) compopt -o default 2>/dev/null; return ;;
  --prometheus) return ;;
  --match) return ;;
  --curl-config) compopt -o default 2>/dev/null; return ;;
  --cabling) compopt -o default 2>/dev/null; return ;;
  --node-name-map) compopt -o default 2>/dev/null; return ;;
  -i | --interval) return ;;
  -n | --count) return ;;
  --duration) return ;;
  --from) return ;;
  --to) return ;;
  -f | --format) mapfile -t COMPREPLY < <(compgen -W 'table json csv prometheus perfetto' -- "$cur"); return ;;
  --columns) return ;;
  --sort) return ;;
  -o | --output) compopt -o default 2>/dev/null; return ;;
  --record) compopt -o default 2>/dev/null; return ;;
  --keep) return ;;
  --listen) return ;;
  --qp-rate) return ;;
  --against) compopt -o default 2>/dev/null; return ;;
  --bursts=) return ;;
  --check=) mapfile -t COMPREPLY < <(compgen -W 'warning fault' -- "$cur"); return ;;
  --expect-ports) return ;;
  --expect-gbps) return ;;
  --expect-gpus) return ;;
  --severity) return ;;
  --since) compopt -o default 2>/dev/null; return ;;
  --color) mapfile -t COMPREPLY < <(compgen -W 'auto always never' -- "$cur"); return ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W '--device --exclude --sysfs --no-ethtool --demo --replay --only-hosts --hosts --job --ssh --exec --remote-path --prometheus --match --curl-config
    --fabric --neighbors --cabling --node-name-map
    --interval --once --count --duration --from --to --one-per-node
    --format --json --columns --sort --readable --output --record --keep --listen --events --summary --command-report --counters --processes --qps --qp-rate --gpus --topology --inventory
    --diagnose --against --bursts
    --check --expect-ports --expect-gbps --expect-gpus --severity --since --quiet
    --ascii --color --for-viewer --help --version' -- "$cur")
}

complete -F _rdmatop rdmatop
