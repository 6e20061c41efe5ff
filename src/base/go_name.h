/// The parts of a Go function's name: "example.com/shop/cart.(*List[int]).Add.func1" has an import
/// path, a package, a receiver with type arguments, a method and a closure. Other names whose
/// scopes end in dots, such as Java's, pass for Go's. The rest come back as they are.
#pragma once

#include <stdbool.h>

bool name_is_of_go(const char *name);
/// Points at the package: "cart.(*List[int]).Add.func1".
const char *go_name_skip_path(const char *name);
/// The same if the path starts with a host, and so not for "net/http.Get".
const char *go_name_skip_long_path(const char *name);
/// True of an import path, or a trimmed source path, within Go's standard library.
bool go_path_is_of_library(const char *path);
/// True of a function of that library or of the runtime, wherever Go was installed.
bool go_function_is_of_library(const char *name, const char *file);

/// "cart.List.Add.func1". The caller frees it, and likewise the next two.
char *go_name_plain(const char *name);
/// Puts "[...]" for them.
char *go_name_without_type_arguments(const char *name);
/// Makes the type arguments of a symbol short, but keeps what tells most instances apart:
/// "[go.shape.int,go.shape.struct { a, b string }]" becomes "[int,struct {...}]".
char *go_name_of_symbol(const char *symbol);
