#compdef hotseat
# Completes hotseat's commands and options, as its --help gives them, and the program after `--`.

local program=${~words[1]}
local -i dashes=${words[(i)(--|---)]}
local -a choices command=($words[2])
[[ $command == accel ]] && ((CURRENT > 3)) && command+=($words[3])

if ((dashes < CURRENT)); then
	shift dashes words
	((CURRENT -= dashes))
	_normal
	return
fi

# NAME:DESCRIPTION for each line under a heading of the help.
_hotseat_listed() {
	$program "${@:2}" --help 2>/dev/null |
		sed -n "/^$1:/,/^\$/s/^  \([a-z][a-z0-9]*\) \(.*  \)\{0,1\} *\(.*\)/\1:\3/p"
}

if ((CURRENT == 2)); then
	choices=(${(f)"$(_hotseat_listed Commands)"})
elif [[ $PREFIX == -* ]]; then
	choices=(${(f)"$($program $command --help 2>/dev/null |
		sed -nE 's/^ +(-[A-Za-z], )?(--[A-Za-z0-9-]+)( [^ ]+)? +/\2:/p')"} --help)
elif [[ $words[CURRENT-1] == --format ]]; then
	choices=(${(f)"$(_hotseat_listed Formats $command)"})
elif ((CURRENT == 3)); then
	choices=(${(f)"$(_hotseat_listed Verbs $command)"})
fi

if (($#choices)); then
	_describe hotseat choices
else
	_files
fi
