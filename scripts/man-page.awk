# Turns the --help of a command into a manual page. See scripts/man-pages.
#
# The help has its usage first. A line of its own that ends in a colon is a heading. An indented
# line with a gap is a term and its meaning, which may go on in lines that are indented further.

function escaped(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	# What the help has in backquotes is bold. The pair may span lines.
	while (sub(/`/, is_bold ? "\\fR" : "\\fB", text))
		is_bold = !is_bold
	return "\\&" text
}

function end_block() {
	if (block == "verbatim")
		print ".fi"
	block = ""
}

function put_verbatim(text) {
	if (block != "verbatim")
		print ".PP\n.nf"
	block = "verbatim"
	print escaped(text)
}

function begin_section(title) {
	end_block()
	section = title
	print ".SH " escaped(title)
}

function put_term(text, gap, meaning) {
	end_block()
	block = "term"
	gap = match(text, /  +/)
	# A long option leaves one space before its meaning.
	if (!gap && match(text, /^(-., )?-[^ ]+( [A-Z][^ ]*)? /)) {
		gap = RLENGTH
		RLENGTH = 1
	}
	meaning = gap ? substr(text, gap + RLENGTH) : ""
	print ".TP\n\\fB" escaped(gap ? substr(text, 1, gap - 1) : text) "\\fR"
	if (meaning != "")
		print escaped(meaning)
}

BEGIN {
	print ".TH " toupper(name) " 1 \"\" \"" version "\""
	# Options and names of commands must not be hyphenated.
	print ".nh\n.ad l"
	print ".SH NAME\n" name " \\- " summary
	begin_section("SYNOPSIS")
}

{
	text = $0
	sub(/^(Usage:)? */, "", text)
	indent = length($0) - length(text)
}

text == "" {
	if (section == "SYNOPSIS")
		begin_section("DESCRIPTION")
	end_block()
	next
}

section == "SYNOPSIS" || (section == "EXAMPLES" && indent > 0) {
	put_verbatim(text)
	next
}

/^Examples?:$/ {
	begin_section("EXAMPLES")
	next
}

/^The exit status is/ && block == "" {
	begin_section("EXIT STATUS")
}

indent == 0 && block == "" && /:$/ {
	sub(/:$/, "", text)
	if (text == "Commands" || text == "Verbs" || text == "Formats") {
		begin_section(toupper(text))
		next
	}
	if (section != "OPTIONS")
		begin_section("OPTIONS")
	if (text != "Options")
		print ".SS " escaped(text)
	next
}

indent > 0 && indent <= 6 && (text ~ /^-/ || text ~ /  / || section == "COMMANDS") {
	put_term(text)
	next
}

indent > 0 && block != "term" {
	put_verbatim($0)
	next
}

{
	if (indent == 0 && block != "paragraph") {
		end_block()
		block = "paragraph"
		print ".PP"
	}
	print escaped(text)
}

END {
	begin_section("SEE ALSO")
	count = split(see_also, others, " ")
	for (i = 1; i <= count; i++)
		print ".BR " escaped(others[i]) " (1)" (i < count ? "," : "")
	print ".PP\nThe whole manual is in\n.I share/doc/hotseat/" chapter
	print "under the folder that hotseat was installed in, such as /usr."
}
