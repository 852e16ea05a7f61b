workspace(name = "kiln")

load("//third_party:workspace.bzl", "kiln_workspace")

kiln_workspace(path = ".")
