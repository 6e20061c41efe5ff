# Completes hotseat's commands and options, as its --help gives them, and the program after `--`.

# NAME<tab>DESCRIPTION for each line under a heading of the help.
function __hotseat_listed --argument-names heading
    hotseat $argv[2..] --help 2>/dev/null | sed -n "/^$heading:/,/^\$/p" |
        string replace --regex --filter '^  ([a-z][a-z0-9]*) (.*  )? *(.*)' '$1\t$3'
end

function __hotseat_choices
    set --local words (commandline --current-process --cut-at-cursor --tokenize)
    set --local current (commandline --current-token --cut-at-cursor)
    if set --local dashes (contains --index -- -- $words; or contains --index -- --- $words)
        set --local rest (string escape -- $words[(math $dashes + 1)..])
        complete --do-complete (string join -- ' ' $rest "$current")
    else if test (count $words) -eq 1
        __hotseat_listed Commands
    else if string match --quiet -- '-*' "$current"
        set --local command $words[2]
        test "$command" = accel; and set --append command $words[3]
        hotseat $command --help 2>/dev/null |
            string replace --regex --filter '^ +(-[A-Za-z], )?(--[A-Za-z0-9-]+)( [^ ]+)? +' '$2\t'
    else if test "$words[-1]" = --format
        __hotseat_listed Formats $words[2]
    else
        test (count $words) -eq 2; and __hotseat_listed Verbs $words[2]
        __fish_complete_path "$current"
    end
end

complete --command hotseat --no-files --arguments '(__hotseat_choices)'
