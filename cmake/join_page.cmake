# Joins the page's modules into OUT/page.js and its styles into OUT/page.css, so that building
# needs no bundler:
#
#   cmake -DSOURCE=web/page -DOUT=DIR -P cmake/join_page.cmake
#
# Each module keeps a scope of its own, and runs when it is first imported, from main.js on.
cmake_minimum_required(VERSION 3.16)
get_filename_component(SOURCE "${SOURCE}" ABSOLUTE)

function(wrap_module name out)
	file(READ "${SOURCE}/${name}" text)
	set(text "\n${text}")
	string(REGEX REPLACE "\nimport ({[^}]*}) from \"\\./([a-z_]+\\.js)\""
		"\nconst \\1 = load(\"\\2\")" text "${text}")
	set(declaration "\nexport (function|const|class) ")
	string(REGEX MATCHALL "${declaration}[A-Za-z0-9_]+" exports "${text}")
	list(TRANSFORM exports REPLACE "${declaration}" "")
	list(JOIN exports ", " exports)
	string(REGEX REPLACE "${declaration}" "\n\\1 " text "${text}")
	if(text MATCHES "\n(import|export) [^\n]*")
		message(FATAL_ERROR "${name}: cannot join this form of import or export:${CMAKE_MATCH_0}")
	endif()
	string(REGEX REPLACE "\n\t*/\\*\\*[^*]*\\*+([^/*][^*]*\\*+)*/\n" "\n" text "${text}")
	set(${out} "modules.set(\"${name}\", () => {${text}return { ${exports} };\n});\n" PARENT_SCOPE)
endfunction()

function(write_inline path text)
	if(text MATCHES "</[sS][cCtT]|<!--")
		message(FATAL_ERROR "${path} would break out of its element at ${CMAKE_MATCH_0}")
	endif()
	file(WRITE "${path}" "${text}")
	file(SHA256 "${path}" hash)
	file(WRITE "${path}.sha256" "${hash}")
endfunction()

set(script [[
"use strict";
const modules = new Map();
const loaded = new Map();
function load(name) {
	if (!loaded.has(name)) loaded.set(name, modules.get(name)());
	return loaded.get(name);
}
]])
file(GLOB names RELATIVE "${SOURCE}" "${SOURCE}/*.js")
foreach(name IN LISTS names)
	wrap_module("${name}" module)
	string(APPEND script "${module}")
endforeach()
write_inline("${OUT}/page.js" "${script}load(\"main.js\");\n")

# In the order of their names, which puts base.css first.
set(style "")
file(GLOB paths "${SOURCE}/*.css")
foreach(path IN LISTS paths)
	file(READ "${path}" text)
	string(APPEND style "${text}")
endforeach()
write_inline("${OUT}/page.css" "${style}")
