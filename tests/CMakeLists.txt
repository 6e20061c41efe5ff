get_property(layers GLOBAL PROPERTY HOTSEAT_LAYERS)

# unit/NAME_test.c is a cmocka program; the other sources there are shared by all of them.
find_library(cmocka_LIBRARY cmocka)
if(cmocka_LIBRARY)
	file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_test.c)
	file(GLOB unit_support CONFIGURE_DEPENDS unit/*.c)
	list(REMOVE_ITEM unit_support ${unit_tests})
	add_library(unit_support STATIC ${unit_support})
	target_link_libraries(unit_support PUBLIC ${layers} ${cmocka_LIBRARY})
	foreach(source IN LISTS unit_tests)
		get_filename_component(name ${source} NAME_WE)
		add_executable(${name} ${source})
		target_link_libraries(${name} PRIVATE unit_support)
		add_test(NAME unit.${name} COMMAND ${name})
	endforeach()
	target_sources(instruction_shapes_test PRIVATE ../runtime/count/translate/shapes.c)
	target_include_directories(instruction_shapes_test PRIVATE ../runtime/count)
	target_compile_definitions(unwind_stepping_test PRIVATE
		UNWIND_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures/unwind")
else()
	message(STATUS "Unit tests are left out: install libcmocka-dev")
endif()

# cli/NAME.bats runs the real command.
find_program(BATS bats)
if(BATS)
	file(GLOB cli_tests CONFIGURE_DEPENDS cli/*.bats)
	foreach(script IN LISTS cli_tests)
		get_filename_component(name ${script} NAME_WE)
		add_test(NAME cli.${name} COMMAND ${BATS} --print-output-on-failure ${script})
		set_tests_properties(cli.${name} PROPERTIES
			TIMEOUT 900 ENVIRONMENT "HOTSEAT_BIN=${HOTSEAT_BIN_DIR}")
		# Sampling by stops needs a free CPU to be even, advice changes with the load, and
		# gains are withheld under it.
		if(name MATCHES "^(record_|sched_advice|causal_gains)")
			set_tests_properties(cli.${name} PROPERTIES RUN_SERIAL ON)
		endif()
		# These spend their time in compilers, scripts and the runtimes, which no sanitizer
		# sees. Other tests cover the parts of hotseat that they use.
		if(name MATCHES "^(corpus|build_systems|demo|install|manual|page_browser|trace_control_flow)$")
			set_tests_properties(cli.${name} PROPERTIES LABELS outside)
		endif()
	endforeach()
else()
	message(STATUS "Command-line tests are left out: install bats")
endif()

# fuzz/NAME_fuzz.c is a libFuzzer target. Its test is a short seeded run. Other builds only
# compile it, which keeps it in step with the code and within the linter's reach.
file(GLOB fuzz_targets CONFIGURE_DEPENDS fuzz/*_fuzz.c)
foreach(source IN LISTS fuzz_targets)
	get_filename_component(name ${source} NAME_WE)
	if(HOTSEAT_FUZZ)
		add_executable(${name} ${source})
		target_link_options(${name} PRIVATE -fsanitize=fuzzer)
		add_test(NAME fuzz.${name} COMMAND ${name} -seed=1 -runs=20000 -max_total_time=1)
	else()
		add_library(${name} OBJECT ${source})
	endif()
	target_link_libraries(${name} PRIVATE ${layers})
endforeach()

# Keeps the code for a machine without OTF2 compiling.
add_library(without_otf2 OBJECT ${PROJECT_SOURCE_DIR}/src/cli/export_timeline.c)
target_link_libraries(without_otf2 PRIVATE ${layers})
target_compile_options(without_otf2 PRIVATE -UHOTSEAT_HAS_OTF2)

# The command-line tests find this beside the bin folder.
add_executable(machine_allows tools/machine_allows.c)
add_executable(write_profile tools/write_profile.c)
target_link_libraries(write_profile PRIVATE hotseat_profile)
add_executable(generate_job tools/generate_job.c)
target_link_libraries(generate_job PRIVATE hotseat_profile)
add_executable(forge_model tools/forge_model.c)
target_link_libraries(forge_model PRIVATE hotseat_gnn)
add_executable(dump_details tools/dump_details.c)
target_link_libraries(dump_details PRIVATE hotseat_profile)
add_executable(symbolize tools/symbolize.c)
target_link_libraries(symbolize PRIVATE hotseat_symbols)

add_executable(fuzz_sample fixtures/trace/prologues.c fixtures/trace/prologues.S)
foreach(name elf_fuzz build_output_fuzz function_entries_fuzz)
	add_dependencies(${name} fuzz_sample)
	target_compile_definitions(${name} PRIVATE FUZZ_SAMPLE_ELF="$<TARGET_FILE:fuzz_sample>")
endforeach()
target_sources(function_entries_fuzz PRIVATE ../runtime/count/translate/entries.c)
target_include_directories(function_entries_fuzz PRIVATE ../runtime/count)

# Only the fuzzing build is sure of a C++ compiler.
set(dwarf_sample ${CMAKE_CURRENT_BINARY_DIR}/dwarf_sample)
target_compile_definitions(dwarf_fuzz PRIVATE FUZZ_SAMPLE_ELF="${dwarf_sample}")
if(HOTSEAT_FUZZ)
	set(lambdas ${CMAKE_CURRENT_SOURCE_DIR}/fixtures/symbols/lambdas.cpp)
	add_custom_command(OUTPUT ${dwarf_sample} DEPENDS ${lambdas}
		COMMAND ${CMAKE_C_COMPILER} -O2 -g -fno-unroll-loops -ffunction-sections ${lambdas} -o ${dwarf_sample}
		COMMAND ${CMAKE_OBJCOPY} --add-gnu-debuglink=${lambdas} ${dwarf_sample})
	target_sources(dwarf_fuzz PRIVATE ${dwarf_sample})
endif()

add_executable(unwind_sample fixtures/unwind/frames.c fixtures/unwind/go_table.S)
target_compile_options(unwind_sample PRIVATE -g -fno-asynchronous-unwind-tables)
target_link_libraries(unwind_sample PRIVATE Threads::Threads)
add_dependencies(unwind_fuzz unwind_sample)
target_compile_definitions(unwind_fuzz PRIVATE FUZZ_SAMPLE_ELF="$<TARGET_FILE:unwind_sample>")

add_executable(dump_call_graph tools/dump_call_graph.c)
target_link_libraries(dump_call_graph PRIVATE hotseat_predict)
add_executable(dump_block_counts tools/dump_block_counts.c)
target_link_libraries(dump_block_counts PRIVATE hotseat_learn)

target_sources(executable_fuzz PRIVATE ../runtime/count/os/formats.c)
target_include_directories(executable_fuzz PRIVATE ../runtime/count ../runtime/trace)

add_executable(simulate_turns tools/simulate_turns.c)
target_link_libraries(simulate_turns PRIVATE hotseat_count hotseat_sched)
# It finds the engine as hotseat does, in the folder beside its own.
add_dependencies(simulate_turns hotseat-count)

add_executable(slow_lines tools/slow_lines.c)
target_link_libraries(slow_lines PRIVATE hotseat_causal)

add_executable(simulate_causal tools/simulate_causal.c unit/simulated_program.c)
target_link_libraries(simulate_causal PRIVATE hotseat_causal)
target_sources(causal_fuzz PRIVATE unit/simulated_program.c)

add_executable(rewrite_code tools/rewrite_code.c)
target_link_libraries(rewrite_code PRIVATE hotseat_accel)
add_executable(change_live tools/change_live.c)
target_link_libraries(change_live PRIVATE hotseat_accel)
target_link_options(change_live PRIVATE "LINKER:--wrap=ptrace,--wrap=pwrite")

add_executable(rewrite_sample
	fixtures/rewrite/awkward.c fixtures/rewrite/awkward.S fixtures/rewrite/namesake.c)
target_compile_options(rewrite_sample PRIVATE -w -g0)
target_link_options(rewrite_sample PRIVATE -Wl,--emit-relocs)
add_dependencies(rewrite_fuzz rewrite_sample)
target_compile_definitions(rewrite_fuzz PRIVATE FUZZ_SAMPLE_ELF="$<TARGET_FILE:rewrite_sample>")
