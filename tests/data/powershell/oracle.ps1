# Parses each text of a JSON list on stdin, and prints its commands. It runs none of them.
using namespace System.Management.Automation.Language

function Get-Words($node) {
    if ($node -is [CommandParameterAst]) {
        '-' + $node.ParameterName
        if ($node.Argument) { Get-Words $node.Argument }
    }
    elseif ($node -is [ArrayLiteralAst]) { $node.Elements | ForEach-Object { Get-Words $_ } }
    elseif ($node -is [StringConstantExpressionAst]) { $node.Value }
    elseif ($node -is [ConstantExpressionAst]) { $node.Extent.Text }
    else { '?' }
}

foreach ($text in [Console]::In.ReadToEnd() | ConvertFrom-Json) {
    $errors = $null
    $tree = [Parser]::ParseInput($text, [ref]$null, [ref]$errors)
    $commands = @($tree.FindAll({ $args[0] -is [CommandAst] }, $true) | ForEach-Object {
        , @($_.CommandElements | ForEach-Object { Get-Words $_ })
    })
    [ordered]@{ text = $text; valid = -not $errors; commands = $commands } |
        ConvertTo-Json -Compress -Depth 4 -EscapeHandling EscapeNonAscii
}
