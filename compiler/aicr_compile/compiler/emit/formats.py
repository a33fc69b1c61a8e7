"""The output formats. Only the one in use is loaded."""

from aicr_compile.compiler.emit.layout import Format


def format_class(name: str) -> type[Format]:
    """`name` is one of `options.FORMATS`."""
    if name == "helm":
        from aicr_compile.compiler.emit.helm import Helm

        return Helm
    if name == "argocd":
        from aicr_compile.compiler.emit.argocd import ArgoCD

        return ArgoCD
    if name == "flux":
        from aicr_compile.compiler.emit.flux import Flux

        return Flux
    from aicr_compile.compiler.emit.plain import Plain

    return Plain
