#!/usr/bin/env bats
# Makes pages whose every figure is known, and has web/tests use them in Chromium.

load common
load report

# Names and a source line that would be markup, if they were not kept as text.
marked_up_script() {
	echo '/* </script><img src=x onerror="document.title=1"> */' >odd.c
	cat <<-END
		module|/opt/<b>app|ab12
		function|odd</script><img src=x onerror=alert(1)>|$PWD/odd.c|1
		function|größe<i>名前|$PWD/odd.c|1
		thread|10|10|<u>app
		0|1000|0
		0|2000|1
		0|5000|leave
		0|9000|leave
	END
}

many_functions() {
	awk 'BEGIN { for (i = 1; i <= 450; i++) print "main;f" i, i
		for (i = 1; i <= 100; i++) printf "deep%d;", i; print "bottom 200000" }'
}

make_pages() {
	seq -f 'int line_%g; // text' 120 >app.c
	known_recording | write_profile --record recording.hot ./app
	known_recording | sed 's/|400|/|800|/; s/|70|/|72|/; s/|150|/|50|/' |
		write_profile --record later.hot ./app
	known_script | write_profile trace.hot ./app
	marked_up_script | write_profile names.hot '<s>app'
	many_functions >many.folded
	"$TOOLS/generate_job" job.hot 4 200 slow=2

	for name in recording trace names job; do
		hotseat report "$name.hot" --html "$name.html"
	done
	hotseat report many.folded --html many.html
	hotseat report recording.hot --no-source --html textless.html
	hotseat report recording.hot trace.hot --html both.html
	hotseat diff recording.hot later.hot --html diff.html
}

@test "the page's arithmetic agrees with plain sums" {
	command -v node >/dev/null || skip "needs Node.js"
	node "$PROJECT/web/tests/arithmetic.js"
}

@test "every view works in a browser" {
	command -v chromium >/dev/null || skip "needs chromium"
	[[ -d $PROJECT/web/node_modules/playwright-core ]] || skip "needs: npm --prefix web ci"
	make_pages
	CHROMIUM=$(command -v chromium) node "$PROJECT/web/tests/in_browser.js"
}
