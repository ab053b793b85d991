package chart

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"

	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/fairlead-dev/fairlead/internal/manifest"
)

// A mark in a template's output says which line of the template wrote what follows.
const markFormat = "\x00%d\x00"

var mark = regexp.MustCompile("\x00(\\d+)\x00")

// locate adds the template's own line to a syntax error, which is all that its author can go by. It renders once
// more with a template that marks its output. Where that fails, the error stays as it is.
func (c *Chart) locate(ctx context.Context, err error, options Options) error {
	fault, ok := errors.AsType[*manifest.Error](err)
	if !ok {
		return err
	}
	name := strings.TrimSuffix(fault.Origin.File, renderedSuffix)
	ch, enableErr := c.enabled(options)
	if enableErr != nil || !markTemplate(ch, name) {
		return err
	}
	files, _ := execute(ctx, ch, options)
	line := writerOf(strings.Split(files[name], "\n"), fault.Origin.Line)
	if line == 0 {
		return err
	}
	return manifest.Origin{File: name, Line: line}.Errorf("%w (line %d of its output)", fault.Err, fault.Origin.Line)
}

// writerOf returns the template's line that began the given line of marked output, or 0.
func writerOf(output []string, line int) int {
	if line < 1 || line > len(output) {
		return 0
	}
	found := mark.FindStringSubmatch(output[line-1])
	if !strings.HasPrefix(output[line-1], "\x00") {
		// An action that began further up is still writing.
		marks := mark.FindAllStringSubmatch(strings.Join(output[:line-1], "\n"), -1)
		if len(marks) == 0 {
			return 0
		}
		found = marks[len(marks)-1]
	}
	if found == nil {
		return 0
	}
	writer, _ := strconv.Atoi(found[1])
	return writer
}

func markTemplate(ch *helmchart.Chart, name string) bool {
	for i, file := range ch.Templates {
		if path.Join(ch.ChartFullPath(), file.Name) == name {
			ch.Templates = slices.Clone(ch.Templates)
			ch.Templates[i] = &common.File{Name: file.Name, Data: []byte(marked(string(file.Data)))}
			return true
		}
	}
	return slices.ContainsFunc(ch.Dependencies(), func(d *helmchart.Chart) bool { return markTemplate(d, name) })
}

// marked rewrites a template so that it puts a mark before each action and at the start of each line of its text.
func marked(source string) string {
	tree, defined := parse.New(""), map[string]*parse.Tree{}
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(source, "", "", defined); err != nil {
		return source
	}
	markList(tree.Root, source)
	text := tree.Root.String()
	for name, definition := range defined {
		if name != "" {
			text += fmt.Sprintf("{{define %q}}%s{{end}}", name, definition.Root)
		}
	}
	return text
}

func markList(list *parse.ListNode, source string) {
	if list == nil {
		return
	}
	var nodes []parse.Node
	for _, node := range list.Nodes {
		line := 1 + strings.Count(source[:node.Position()], "\n")
		var branch parse.BranchNode
		switch node := node.(type) {
		case *parse.TextNode:
			var text []byte
			for i, part := range strings.SplitAfter(string(node.Text), "\n") {
				if part != "" {
					text = append(fmt.Appendf(text, markFormat, line+i), part...)
				}
			}
			node.Text = text
		case *parse.IfNode:
			branch = node.BranchNode
		case *parse.RangeNode:
			branch = node.BranchNode
		case *parse.WithNode:
			branch = node.BranchNode
		default:
			nodes = append(nodes, &parse.TextNode{NodeType: parse.NodeText, Text: fmt.Appendf(nil, markFormat, line)})
		}
		markList(branch.List, source)
		markList(branch.ElseList, source)
		nodes = append(nodes, node)
	}
	list.Nodes = nodes
}
