# shellcheck shell=bash
# Runs the shell blocks of a page of the manual, as they are written, in a copy of a small project.

# Prints the shell blocks that call hotseat, without their comments.
blocks_of() {
	awk '/^```/ { if (block ~ /(^|[ \n\/"$])hotseat[ "]/) printf "%s", block
			block = ""; inside = $0 == "```sh"; next }
		inside { sub(/ +#.*/, ""); block = block $0 "\n" }' "$@"
}

# Prints why a call with these arguments is not run, if it is not.
reason_not_to_run() {
	local own=" $* "
	own="${own%% -- *} "
	if [[ $own =~ ^\ (record|sched).*\ (-p|--pid) || $own =~ ^\ accel.*\ ([0-9]+|PID)\  ]]; then
		echo "it names a process that the test did not start"
	elif [[ "$* " =~ --\ (go|./pipeline)\  || $own == *" --simulate "* ]]; then
		echo "it takes seconds"
	elif [[ $own == *" cold-cache-time "* ]]; then
		echo "only a long run with cold caches has that metric"
	fi
}

# Stands in for hotseat, so that no failure is hidden by a pipe, an && or a launcher.
logged_hotseat() {
	local real=$1 log=$2 reason status=0
	shift 2
	reason=$(reason_not_to_run "$@")
	if [[ $reason ]]; then
		echo "not run, as $reason: $*" >>"$log"
		return
	fi
	"$real" "$@" || status=$?
	echo "status $status: $*" >>"$log"
	return "$status"
}

# stand_in NAME SCRIPT
stand_in() {
	printf '#!%s\n%s\n' "$BASH" "$2" >"$STAND_INS/$1"
	chmod +x "$STAND_INS/$1"
}

make_stand_ins() {
	mkdir "$STAND_INS"
	stand_in hotseat "$(declare -f reason_not_to_run logged_hotseat)
		logged_hotseat '$(command -v hotseat)' '$CALLS' \"\$@\""
	# Two ranks do for any number.
	stand_in mpirun 'exec mpirun.openmpi --oversubscribe -n 2 "${@:3}"'
	stand_in pidof 'echo 4242'
	# Viewers would open a window. The tests of each export have them read it.
	for viewer in kcachegrind vite go; do
		stand_in "$viewer" 'test -s "${@: -1}"'
	done
	stand_in coz 'test -s profile.coz'
	# Without these options, perf takes a second to end.
	stand_in perf "[[ \$1 != record ]] || set -- record --no-bpf-event --no-buildid-cache \"\${@:2}\"
		exec '$(command -v perf)' \"\$@\""
}

# What every page starts from: the reader's programs, and a profile of each kind.
make_project() {
	cp -r "$FIXTURES/manual" "$1"
	cd "$1" || return
	hotseat build -q -- make -s solver app
	for name in program any server; do cp solver "$name"; done
	head -c 200000 "$(command -v hotseat)" | tee backup.tar | head -c 1000 >big.tar
	cp "$FIXTURES"/compatibility/0.1.0/causal.hot solver.causal.hot
	hotseat count -q -- ./solver
	cp solver.count.hot old.hot
	cp solver.count.hot new.hot
	hotseat record -q --off-cpu -- ./solver
	hotseat trace -q -- ./solver
}

make_manifest() {
	printf 'symbol\tself\nmain\t1\n' >labels.tsv
	printf 'name\tgroup\tlanguage\tsplit\tprogram\tlabels\n' >manifest.tsv
	for name in a b c d; do
		cp app "$name"
		printf '%s\t%s\tc\ttrain\t%s\tlabels.tsv\n' "$name" "$name" "$name"
	done >>manifest.tsv
	printf 'solver\tsolver\tc++\ttest\tsolver\tlabels.tsv\n' >>manifest.tsv
}

make_repository() {
	git init -q -b main
	git add Makefile src
	git -c user.name=reader -c user.email=reader@example.org commit -qm base
	git update-ref refs/remotes/origin/main HEAD
}

make_foreign_profiles() {
	"$STAND_INS/perf" record -q -g --user-callchains -- ./app
	perf script | gzip >old.txt.gz
	hotseat export solver.record.hot --format pprof -o cpu.pb.gz
	hotseat export solver.count.hot --format callgrind -o callgrind.out.1201
	cp callgrind.out.{1201,1344}
}

# What one page takes for granted besides.
prepare_for() {
	case $1 in
	build) cmake -B build ;;
	predict)
		cmake -B build
		mkdir plugins
		hotseat cc gcc -shared -Dmain=plugin src/app.c -o plugins/one.so
		;;
	causal) mkdir examples && cp -r "$PROJECT/examples/pipeline" examples ;;
	diff) make_repository ;;
	train) make_manifest ;;
	eval) make_manifest && cp "$PROJECT/model/weights" new.model ;;
	import | import-perf | report-html) make_foreign_profiles ;;
	mpi | report-parallel) rm solver.trace.hot ;;
	sched-compare) export SOLVER_STEPS=1 ;;
	esac
}

# run_page FILE
run_page() {
	local script folder
	script=$(blocks_of "$1")
	[[ $script ]] || return 0
	folder=$(mktemp -d "$BATS_TEST_TMPDIR/page.XXX")
	cp -a "$BATS_FILE_TMPDIR/project/." "$folder"
	(
		cd "$folder" || exit
		prepare_for "$(basename "$1" .md)"
		PATH=$STAND_INS:$PATH bash -ex -o pipefail -c "$script; wait" </dev/null
	)
}
