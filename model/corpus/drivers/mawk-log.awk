# Sums up a web log by user and by directory.
$3 == 404 { missing[$1]++ }

$2 ~ /^\/[a-m][a-z]*\/.*\.html$/ {
	split($2, parts, "/")
	directory = toupper(substr(parts[2], 1, 4))
	bytes[directory] += $4
}

{
	requests[$1]++
	gsub(/[aeiou]+/, "_", $2)
	shapes[length($2)]++
}

END {
	for (user in requests) printf "%s %d %d\n", user, requests[user], missing[user]
	for (directory in bytes) printf "%s %.1f\n", directory, bytes[directory] / 1024
	for (size in shapes) print size, shapes[size]
}
