# Completion of `little` in bash.
# shellcheck shell=bash

declare -gA _little_usage=(
    # @COMMANDS@
)

# A Tab never starts the daemon.
_little_stored() {
    little daemon status >/dev/null 2>&1 && little "$1" list 2>/dev/null | awk 'NR > 1 { sub(/@.*/, "", $1); print $1 }'
}

_little_candidates() {
    local command=$1 current=$2 previous=$3 position=$4 key wanted
    if [[ -z $command || -z ${_little_usage[$command]-} ]]; then
        for key in "${!_little_usage[@]}"; do
            [[ $key != *--* && $key == "${command:+$command }"* ]] || continue
            key=${key#"$command "}
            echo "${key%% *}"
        done
        return
    fi
    local -a usage
    read -ra usage <<<"${_little_usage[$command]}"
    wanted=${_little_usage[$command $previous]-}
    if [[ -z $wanted && $current == -* ]]; then
        printf '%s\n' "${usage[@]}" | grep -e '^--'
        return
    fi
    case ${wanted:-$command:${usage[position]-}} in
    *[[:upper:]]*'|'*) ;;
    *'|'*) echo "${wanted//|/$'\n'}" ;;
    *:MODEL | model*:NAME) _little_stored model ;;
    DATA | *:DATA | data*:NAME) _little_stored data ;;
    *:ID | *:'[ID]') _little_stored job ;;
    esac
}

_little() {
    local current=${COMP_WORDS[COMP_CWORD]} command='' position=0 index word
    for ((index = 1; index < COMP_CWORD; index++)); do
        word=${COMP_WORDS[index]}
        if [[ $word == -* ]]; then
            [[ $word == --server || -n ${_little_usage[$command $word]-} ]] && ((index++))
        elif [[ -z $command || -z ${_little_usage[$command]-} ]]; then
            command=${command:+$command }$word
        else
            ((position++))
        fi
    done
    # Not compgen -W, which would expand what is in a stored name.
    COMPREPLY=()
    while read -r word; do
        [[ $word == "$current"* ]] && COMPREPLY+=("$(printf %q "$word")")
    done < <(_little_candidates "$command" "$current" "${COMP_WORDS[COMP_CWORD - 1]}" "$position" | sort -u)
    return 0
}

complete -o default -F _little little
