package registry

import (
	"encoding/json"
	"reflect"
	"slices"
)

// changedFields says how the fields of two Avro schemas differ.
func changedFields(before, after string) (changes []string) {
	old, current := fieldsOf(before), fieldsOf(after)
	if old == nil {
		return nil
	}
	for path, definition := range current {
		if previous, existed := old[path]; !existed {
			changes = append(changes, path+" was added")
		} else if !reflect.DeepEqual(previous, definition) {
			changes = append(changes, path+" was changed")
		}
	}
	for path := range old {
		if _, exists := current[path]; !exists {
			changes = append(changes, path+" was removed")
		}
	}
	slices.Sort(changes)
	return changes
}

// fieldsOf returns each field's definition, under a path such as Value.price, which joins the record's name and the
// field's name.
func fieldsOf(schema string) map[string]any {
	var tree any
	if json.Unmarshal([]byte(schema), &tree) != nil {
		return nil
	}
	fields := map[string]any{}
	extractFields(tree, fields)
	return fields
}

// extractFields moves the fields out of every record in a tree, so that a change to a nested field does not also count
// as a change to the fields that enclose it.
func extractFields(tree any, into map[string]any) {
	switch node := tree.(type) {
	case []any:
		for _, branch := range node {
			extractFields(branch, into)
		}
	case map[string]any:
		record, _ := node["name"].(string)
		fields, _ := node["fields"].([]any)
		delete(node, "fields")
		for _, field := range fields {
			definition, _ := field.(map[string]any)
			name, _ := definition["name"].(string)
			into[record+"."+name] = definition
		}
		extractFields([]any{fields, node["type"], node["items"], node["values"]}, into)
	}
}
