# shellcheck shell=bash
# Completes hotseat's commands and options, as its --help gives them, and the program after `--`.

_hotseat_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "${COMP_WORDS[COMP_CWORD]}")
}

# The first words of the lines under a heading of the help.
_hotseat_listed() {
	"${COMP_WORDS[0]/#\~/$HOME}" "${@:2}" --help 2>/dev/null |
		sed -n "/^$1:/,/^\$/s/^  \([a-z][a-z0-9]*\) .*/\1/p"
}

_hotseat_options() {
	"${COMP_WORDS[0]/#\~/$HOME}" "$@" --help 2>/dev/null |
		sed -nE 's/^ +(-[A-Za-z], )?(--[A-Za-z0-9-]+).*/\2/p'
}

_hotseat() {
	local command=("${COMP_WORDS[1]}") i
	[[ ${COMP_WORDS[1]} != accel ]] || ((COMP_CWORD < 3)) || command+=("${COMP_WORDS[2]}")
	COMPREPLY=()
	for ((i = 2; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == -- || ${COMP_WORDS[i]} == --- ]] || continue
		if declare -F _command_offset >/dev/null; then
			_command_offset $((i + 1))
		elif ((COMP_CWORD == i + 1)); then
			mapfile -t COMPREPLY < <(compgen -c -- "${COMP_WORDS[COMP_CWORD]}")
		fi
		return
	done

	if ((COMP_CWORD == 1)); then
		_hotseat_offer "$(_hotseat_listed Commands) --help --version"
	elif [[ ${COMP_WORDS[COMP_CWORD]} == -* ]]; then
		_hotseat_offer "$(_hotseat_options "${command[@]}") --help"
	elif [[ ${COMP_WORDS[COMP_CWORD - 1]} == --format ]]; then
		_hotseat_offer "$(_hotseat_listed Formats "${command[@]}")"
	elif ((COMP_CWORD == 2)); then
		_hotseat_offer "$(_hotseat_listed Verbs "${command[@]}")"
	fi
}

complete -o default -F _hotseat hotseat
